# Run with -P. Assembles the page in the folder PAGE and writes it to OUTPUT as a C array.
# LIBRARIES lists a title, a folder and a script for each library.

set(library_scripts "")
set(library_licences "")
while(LIBRARIES)
  list(POP_FRONT LIBRARIES title folder script)
  file(READ "${folder}/${script}" code)
  file(READ "${folder}/LICENSE" licence)
  string(REPLACE "&" "&amp;" licence "${licence}")
  string(REPLACE "<" "&lt;" licence "${licence}")
  string(APPEND library_scripts "${code}\n")
  string(APPEND library_licences "${title}\n\n${licence}\n")
endwhile()

set(page_scripts "")
foreach(script text table charts main)
  file(READ "${PAGE}/${script}.js" code)
  string(APPEND page_scripts "${code}\n")
endforeach()

file(READ "${PAGE}/page.css" page_css)
file(READ "${PAGE}/page.html" page)
set(report_data "@report_data@") # filled in by profkit
string(CONFIGURE "${page}" page @ONLY)

string(HEX "${page}" bytes)
string(REPEAT "." 64 line)
string(REGEX REPLACE "${line}" "\\0\n" bytes "${bytes}")
string(REGEX REPLACE "[0-9a-f][0-9a-f]" "0x\\0," bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include \"ops/report/page.h\"\n\nconst unsigned char report_page[] = {\n${bytes}0};\n")
