# The rest of llama.cpp's C++ is built without optimisation, which saves most of its build time.
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL target_compile_options ggml-cpu PRIVATE -O2)
