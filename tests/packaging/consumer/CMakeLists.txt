# A user's project. tests/packaging/consume.sh builds it outside the checkout.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(BYCATCH_URL)
  include(FetchContent)
  FetchContent_Declare(bycatch GIT_REPOSITORY ${BYCATCH_URL} GIT_TAG main)
  FetchContent_MakeAvailable(bycatch)
else()
  find_package(bycatch 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE bycatch::bycatch)
