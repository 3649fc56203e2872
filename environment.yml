# The toolchain and libraries of `./dev build --cloud`, which adds the Google Cloud connectors.
name: bycatch
channels: [conda-forge]
dependencies:
  - gxx=16
  - libgoogle-cloud-bigquery-devel=3.3
  - libgoogle-cloud-monitoring-devel=3.3
  - libgoogle-cloud-oauth2-devel=3.3
  - libgoogle-cloud-pubsub-devel=3.3
  - libgoogle-cloud-storage-devel=3.3
  - cli11
  - cpp-httplib
  - fmt
  - isa-l
  - libcurl
  - libpq
  - librdkafka
  - libsqlite
  - nlohmann_json
  - prometheus-cpp
  - re2
  - simdjson
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
  - gmock
  - rapidcheck
