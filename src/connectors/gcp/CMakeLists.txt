# Each `connector.cpp` declares options and is always built, so that every build knows the keys. The rest needs Google's
# libraries.
target_compile_definitions(bycatch_connectors_gcp PRIVATE BYCATCH_CLOUD=$<BOOL:${BYCATCH_CLOUD}>)
if(BYCATCH_CLOUD)
  target_link_libraries(bycatch_connectors_gcp PRIVATE google-cloud-cpp::bigquery_protos google-cloud-cpp::monitoring_protos
    google-cloud-cpp::oauth2 google-cloud-cpp::pubsub_protos google-cloud-cpp::rpc_error_details_protos
    google-cloud-cpp::rpc_status_protos google-cloud-cpp::storage)
else()
  get_target_property(sources bycatch_connectors_gcp SOURCES)
  list(FILTER sources INCLUDE REGEX "/connector.cpp$")
  set_target_properties(bycatch_connectors_gcp PROPERTIES SOURCES "${sources}")
endif()
