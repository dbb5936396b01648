# Compiles the parts of our libraries that we call, from the sources that scripts/library-sources
# unpacks. No distribution has them all for mingw, musl and macOS, and the same versions compress
# to the same bytes everywhere.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-w;${PROFKIT_TARGET_OPTIONS}")
get_filename_component(root ${PROFKIT_LIBRARY_SOURCES} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})

# Paths and patterns are relative to DIRECTORY. The library's users get its first header directory.
function(profkit_library name directory)
  cmake_parse_arguments(PARSE_ARGV 2 the "" "" "SOURCES;HEADERS;DEFINITIONS")
  list(TRANSFORM the_SOURCES PREPEND ${root}/${directory}/)
  list(TRANSFORM the_HEADERS PREPEND ${root}/${directory}/)
  file(GLOB sources ${the_SOURCES})
  if(NOT sources)
    message(FATAL_ERROR "${root}/${directory} has no sources; scripts/library-sources unpacks them")
  endif()
  add_library(profkit_${name} STATIC ${sources})
  list(GET the_HEADERS 0 public)
  target_include_directories(profkit_${name} PRIVATE ${the_HEADERS})
  target_include_directories(profkit_${name} SYSTEM INTERFACE ${public})
  target_compile_definitions(profkit_${name} PRIVATE ${the_DEFINITIONS})
endfunction()

profkit_library(z zlib HEADERS .
  SOURCES adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c
  DEFINITIONS fdopen=fdopen) # zlib 1.2 takes macOS for Mac OS 9, and would define that away
profkit_library(deflate libdeflate HEADERS . SOURCES lib/*.c lib/*/cpu_features.c)
profkit_library(zstd libzstd/lib HEADERS . SOURCES common/*.c decompress/*.c
  DEFINITIONS ZSTD_DISABLE_ASM ZSTD_TRACE=0)
profkit_library(yaml libyaml HEADERS include SOURCES src/api.c src/parser.c src/reader.c src/scanner.c
  DEFINITIONS YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=0 YAML_VERSION_PATCH=0 YAML_VERSION_STRING="")
target_compile_definitions(profkit_yaml PUBLIC YAML_DECLARE_STATIC)

profkit_library(lzma xz-utils/src/liblzma
  HEADERS api common check lz lzma rangecoder delta simple ../common
  SOURCES common/common.c common/block_decoder.c common/block_header_decoder.c common/block_util.c
          common/filter_common.c common/filter_decoder.c common/filter_flags_decoder.c
          common/index_hash.c common/stream_decoder.c common/stream_flags_common.c
          common/stream_flags_decoder.c common/vli_decoder.c common/vli_size.c
          check/check.c check/crc*_fast.c check/crc*_table.c check/sha256.c
          lz/lz_decoder.c lzma/lzma*_decoder.c delta/delta_common.c delta/delta_decoder.c
  DEFINITIONS HAVE_STDBOOL_H HAVE_STDINT_H HAVE_INTTYPES_H HAVE_CHECK_CRC32 HAVE_CHECK_CRC64
              HAVE_CHECK_SHA256 HAVE_DECODER_LZMA1 HAVE_DECODER_LZMA2 HAVE_DECODER_DELTA NDEBUG)
target_compile_definitions(profkit_lzma PUBLIC LZMA_API_STATIC)

profkit_library(iberty libiberty HEADERS include
  SOURCES libiberty/cp-demangle.c libiberty/rust-demangle.c libiberty/safe-ctype.c
  DEFINITIONS STDC_HEADERS HAVE_STDLIB_H HAVE_STRING_H HAVE_LIMITS_H HAVE_UINTPTR_T REGEX_MALLOC)
if(WIN32)
  target_sources(profkit_iberty PRIVATE ${root}/libiberty/libiberty/regex.c)
  target_compile_options(profkit_iberty PRIVATE -include stdint.h)
endif()
# Distributions install these headers in a directory of their own. xxHash is only a header.
file(COPY ${root}/libiberty/include/ DESTINATION include/libiberty)
file(COPY ${root}/xxhash/xxhash.h DESTINATION include)
target_include_directories(profkit_iberty SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
