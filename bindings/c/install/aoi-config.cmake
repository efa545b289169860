# find_package(aoi) gives aoi::aoi, the shared library, and aoi::static.
if(NOT TARGET aoi::aoi)
  get_filename_component(_aoi_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(aoi::aoi SHARED IMPORTED)
  set_target_properties(aoi::aoi PROPERTIES
    IMPORTED_LOCATION "${_aoi_prefix}/lib/libaoi.so.@VERSION@"
    IMPORTED_SONAME "@SONAME@"
    INTERFACE_INCLUDE_DIRECTORIES "${_aoi_prefix}/include")

  add_library(aoi::static STATIC IMPORTED)
  set_target_properties(aoi::static PROPERTIES
    IMPORTED_LOCATION "${_aoi_prefix}/lib/libaoi.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_aoi_prefix}/include"
    INTERFACE_LINK_LIBRARIES "m;pthread;${CMAKE_DL_LIBS}")

  unset(_aoi_prefix)
endif()
