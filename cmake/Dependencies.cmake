find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c>=0.15)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.34)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)

if(THAW_IMAGES)
    pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng>=1.6)
    pkg_check_modules(JPEG REQUIRED IMPORTED_TARGET libjpeg)
endif()

# Only their headers: the libraries themselves are loaded on first use.
pkg_check_modules(CURL REQUIRED libcurl)
pkg_check_modules(ARCHIVE REQUIRED libarchive)
