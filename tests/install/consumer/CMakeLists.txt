# An engine's project. The tests copy this folder beside examples/model.lua and examples/route.c.
cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(wavesmith 0.1 REQUIRED)

add_custom_command(OUTPUT out/model.wsb out/model.h
  COMMAND wavesmith::cli build "${CMAKE_CURRENT_SOURCE_DIR}/model.lua" -o out
  DEPENDS model.lua VERBATIM)
add_custom_target(bundle DEPENDS out/model.wsb)

foreach(library wavesmith static)
  add_executable(route_${library} route.c)
  add_dependencies(route_${library} bundle)
  target_include_directories(route_${library} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/out")
  target_link_libraries(route_${library} PRIVATE wavesmith::${library})
endforeach()

find_package(wavesmith-gen 0.1 REQUIRED)

foreach(library gen gen_static)
  add_executable(generate_${library} generate.c)
  target_link_libraries(generate_${library} PRIVATE wavesmith::${library})
endforeach()
