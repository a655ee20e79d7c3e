# Maven builds this module. Its test follows the Java binding's, since both write that one's classes.
if(THAW_TESTS)
    add_test(NAME spark
             COMMAND ${MAVEN} --batch-mode --no-transfer-progress test
                     -Dtest=io/thaw/spark/*Test -Dsurefire.failIfNoSpecifiedTests=false
                     -Dthaw.build=${PROJECT_BINARY_DIR}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..)
    set_tests_properties(spark PROPERTIES DEPENDS java TIMEOUT 600)
endif()
