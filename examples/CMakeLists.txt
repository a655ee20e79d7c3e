# A project of its own, which uses an installed thaw:
#     cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21)
project(thaw_examples LANGUAGES C)

find_package(thaw 0.1 REQUIRED)

add_executable(predict predict.c)
target_link_libraries(predict PRIVATE thaw::thaw)

add_executable(predict_static predict.c)
target_link_libraries(predict_static PRIVATE thaw::static)

find_package(ZLIB REQUIRED)
add_executable(fashion_mnist fashion_mnist.c)
target_link_libraries(fashion_mnist PRIVATE thaw::thaw ZLIB::ZLIB)
