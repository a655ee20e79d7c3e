thaw_unit_test(api model)
thaw_unit_test(api programs)
thaw_unit_test(api record_writer)
thaw_unit_test(api service)
thaw_unit_test(api signatures)
thaw_unit_test(api repository)
thaw_unit_test(api threads)

# The test brings its own locale, since few machines have this one.
thaw_unit_test(api locale)
add_custom_command(OUTPUT host/LC_CTYPE
    COMMAND localedef -i tr_TR -f ISO-8859-9 ./host
    VERBATIM)
target_sources(api_locale_test PRIVATE host/LC_CTYPE)
target_compile_definitions(api_locale_test PRIVATE LOCALES="${CMAKE_CURRENT_BINARY_DIR}")
