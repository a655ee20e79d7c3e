# The jar's native part. Maven builds the rest, and finds this in build/bindings/java/resources.

# Only the headers are needed. FindJNI also wants AWT, which a headless JDK lacks.
find_program(JAVAC javac HINTS $ENV{JAVA_HOME}/bin REQUIRED)
file(REAL_PATH ${JAVAC} javac_file)
cmake_path(GET javac_file PARENT_PATH jdk_programs)
find_path(JNI_HEADERS jni.h HINTS ${jdk_programs}/../include REQUIRED)
find_program(PYTHON python3 REQUIRED)

set(sources call.c evaluation.c examples.c model.c opener.c options.c records.c
            sequential.c session.c tensors.c thaw.c tokenizer.c trainer.c)
list(TRANSFORM sources PREPEND src/main/c/)
add_library(thaw_jni MODULE ${sources})
target_include_directories(thaw_jni SYSTEM PRIVATE ${JNI_HEADERS} ${JNI_HEADERS}/linux)
# thaw goes inside, unexported, so that two versions can share a JVM. The pool's threads outlive a
# class loader, so their code must too.
target_link_libraries(thaw_jni PRIVATE thaw_static)
target_link_options(thaw_jni PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete
                    LINKER:--as-needed LINKER:--no-undefined)

# The folder's name agrees with NativeLibrary.platform().
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h THAW_ON_GLIBC)
if(THAW_ON_GLIBC)
    set(platform linux-${CMAKE_SYSTEM_PROCESSOR})
else()
    set(platform linux-musl-${CMAKE_SYSTEM_PROCESSOR})
endif()
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/resources/io/thaw/native/${platform})
add_custom_command(OUTPUT ${bundle}/bundle.properties
    COMMAND ${PYTHON} ${PROJECT_SOURCE_DIR}/tools/bundle -o ${bundle} $<TARGET_FILE:thaw_jni>
    DEPENDS thaw_jni ${PROJECT_SOURCE_DIR}/tools/bundle
    COMMENT "Bundling the jar's native libraries"
    VERBATIM)
add_custom_target(thaw_java ALL DEPENDS ${bundle}/bundle.properties)

if(THAW_TESTS)
    find_program(MAVEN mvn REQUIRED)
    add_test(NAME java
             COMMAND ${MAVEN} --batch-mode --no-transfer-progress verify
                     -Dthaw.build=${PROJECT_BINARY_DIR}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(java PROPERTIES TIMEOUT 600 FIXTURES_SETUP jar)
endif()
