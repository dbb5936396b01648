# Run with -P. Writes the file TEMPLATE to OUTPUT as the C array SYMBOL, which HEADER declares.
# In the template, @include(PATH)@ stands for that file under SOURCES.
# LIBRARIES lists a title, a directory and a script for each library.

set(scripts "")
set(licences "")
while(LIBRARIES)
  list(POP_FRONT LIBRARIES title directory script)
  file(READ "${directory}/${script}" code)
  file(READ "${directory}/LICENSE" licence)
  string(REPLACE "&" "&amp;" licence "${licence}")
  string(REPLACE "<" "&lt;" licence "${licence}")
  string(APPEND scripts "${code}\n")
  string(APPEND licences "${title}\n\n${licence}\n")
endwhile()

file(READ "${TEMPLATE}" page)
while(page MATCHES "@include\\(([^)]+)\\)@")
  file(READ "${SOURCES}/${CMAKE_MATCH_1}" included)
  string(REPLACE "${CMAKE_MATCH_0}" "${included}" page "${page}")
endwhile()
string(REPLACE "@library_licences@" "${licences}" page "${page}")
string(REPLACE "@library_scripts@" "${scripts}" page "${page}")

string(HEX "${page}" bytes)
string(REPEAT "." 64 line)
string(REGEX REPLACE "${line}" "\\0\n" bytes "${bytes}")
string(REGEX REPLACE "[0-9a-f][0-9a-f]" "0x\\0," bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include \"${HEADER}\"\n\nconst unsigned char ${SYMBOL}[] = {\n${bytes}0};\n")
