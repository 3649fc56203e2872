target_compile_definitions(bycatch_connectors_gcp PRIVATE BYCATCH_CLOUD=$<BOOL:${BYCATCH_CLOUD}>)
if(BYCATCH_CLOUD)
  target_link_libraries(bycatch_connectors_gcp PRIVATE google-cloud-cpp::bigquery_protos google-cloud-cpp::monitoring_protos
    google-cloud-cpp::oauth2 google-cloud-cpp::pubsub_protos google-cloud-cpp::rpc_error_details_protos
    google-cloud-cpp::rpc_status_protos google-cloud-cpp::storage)
endif()
