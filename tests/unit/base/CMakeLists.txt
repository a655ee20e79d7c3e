foreach(name checksum containers error files json meter pool system)
    thaw_unit_test(base ${name})
endforeach()
