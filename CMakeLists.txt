cmake_minimum_required(VERSION 3.18...4.0)
project(thicksiam_rt LANGUAGES CXX)

option(THICKSIAM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE: nanobind would otherwise optimise for size, and leave the pixel loops scalar.
nanobind_add_module(_core STABLE_ABI NOMINSIZE
  cpp_ext/bindings.cpp cpp_ext/camera.cpp cpp_ext/coasting.cpp cpp_ext/crop.cpp
  cpp_ext/fusion.cpp cpp_ext/loop.cpp cpp_ext/motion.cpp cpp_ext/peak.cpp cpp_ext/shape.cpp)
target_compile_features(_core PRIVATE cxx_std_20)

if(NOT MSVC)
  # Lets comparisons vectorise. Never -ffast-math: NaN marks pixels that have no data.
  target_compile_options(_core PRIVATE -fno-trapping-math -fno-math-errno)
endif()

if(THICKSIAM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(_core PRIVATE ${sanitizers} -g)
  target_link_options(_core PRIVATE ${sanitizers})
endif()

install(TARGETS _core LIBRARY DESTINATION thicksiam_rt)
