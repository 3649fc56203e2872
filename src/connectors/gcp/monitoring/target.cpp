#include "connectors/gcp/monitoring/target.hpp"

#include "connectors/gcp/channel.hpp"
#include "core/host_name.hpp"
#include "core/random_id.hpp"

#include <google/monitoring/v3/metric_service.grpc.pb.h>
#include <google/protobuf/util/time_util.h>

#include <numeric>

namespace bycatch::gcp::monitoring {
namespace {

namespace v3 = ::google::monitoring::v3;
using ::google::api::MetricDescriptor;

constexpr std::size_t most_series_a_call = 200;
constexpr Duration call_limit = std::chrono::seconds(5);

google::protobuf::Timestamp timestamp_of(Time time) {
  return google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(time.time_since_epoch().count());
}

MetricDescriptor::MetricKind kind_of(const Series& series) {
  return series.kind == Series::Kind::gauge ? MetricDescriptor::GAUGE : MetricDescriptor::CUMULATIVE;
}

MetricDescriptor::ValueType value_type_of(const Series& series) {
  return series.kind == Series::Kind::histogram ? MetricDescriptor::DISTRIBUTION : MetricDescriptor::DOUBLE;
}

void fill_point(const Series& series, Time at, v3::Point& point) {
  *point.mutable_interval()->mutable_end_time() = timestamp_of(at);
  if (series.kind != Series::Kind::gauge) *point.mutable_interval()->mutable_start_time() = timestamp_of(series.since);
  if (series.kind != Series::Kind::histogram) return point.mutable_value()->set_double_value(series.value);
  google::api::Distribution& samples = *point.mutable_value()->mutable_distribution_value();
  samples.set_count(std::reduce(series.counts.begin(), series.counts.end()));
  if (samples.count() > 0) samples.set_mean(series.value / static_cast<double>(samples.count()));
  samples.mutable_bucket_options()->mutable_explicit_buckets()->mutable_bounds()->Assign(series.bounds.begin(),
                                                                                         series.bounds.end());
  samples.mutable_bucket_counts()->Assign(series.counts.begin(), series.counts.end());
}

class Target final : public MetricsTarget {
 public:
  explicit Target(Destination destination)
      : destination_(std::move(destination)),
        name_("projects/" + destination_.project),
        stub_(v3::MetricService::NewStub(open_channel("monitoring.googleapis.com", destination_.emulator))) {}

  /// Declaring a metric takes the role that writing does, and may be repeated. The others are declared by their first
  /// points.
  Result<> check(const Series& series) override {
    v3::CreateMetricDescriptorRequest request;
    request.set_name(name_);
    MetricDescriptor& metric = *request.mutable_metric_descriptor();
    metric.set_type(cloud_metric_prefix + series.name);
    metric.set_description(series.help);
    metric.set_metric_kind(kind_of(series));
    metric.set_value_type(value_type_of(series));
    for (const auto& [key, value] : series.labels) metric.add_labels()->set_key(key);
    MetricDescriptor reply;
    return result_of(stub_->CreateMetricDescriptor(context().get(), request, &reply));
  }

  Result<> send(std::span<const Series> all, Time at) override {
    Result<> result;
    for (std::size_t first = 0; first < all.size(); first += most_series_a_call) {
      v3::CreateTimeSeriesRequest request;
      request.set_name(name_);
      for (const Series& series : all.subspan(first, std::min(most_series_a_call, all.size() - first)))
        fill(series, at, *request.add_time_series());
      google::protobuf::Empty reply;
      const grpc::Status status = stub_->CreateTimeSeries(context().get(), request, &reply);
      if (result) result = result_of(status);
      // A refusal may be of one series alone, but an outage would cost each call its whole time.
      if (may_pass(status)) break;
    }
    return result;
  }

 private:
  std::unique_ptr<grpc::ClientContext> context() const { return call_context("name=" + name_, call_limit); }

  Result<> result_of(const grpc::Status& status) const {
    if (status.ok()) return {};
    return std::unexpected(error_of(status, {"Cloud Monitoring in " + name_, "roles/monitoring.metricWriter"}));
  }

  void fill(const Series& series, Time at, v3::TimeSeries& out) const {
    out.mutable_metric()->set_type(cloud_metric_prefix + series.name);
    out.mutable_metric()->mutable_labels()->insert(series.labels.begin(), series.labels.end());
    out.mutable_resource()->set_type(cloud_resource_type);
    auto& labels = *out.mutable_resource()->mutable_labels();
    labels["project_id"] = destination_.project;
    labels["location"] = destination_.location;
    labels["namespace"] = "bycatch";
    labels["job"] = series.labels.at("pipeline");
    labels["task_id"] = task_;
    out.set_metric_kind(kind_of(series));
    out.set_value_type(value_type_of(series));
    fill_point(series, at, *out.add_points());
  }

  const Destination destination_;
  const std::string name_;
  const std::string task_ = host_name() + "-" + random_id().substr(0, 8);
  std::unique_ptr<v3::MetricService::Stub> stub_;
};

}  // namespace

std::unique_ptr<MetricsTarget> open_target(const Destination& destination) {
  return std::make_unique<Target>(destination);
}

}  // namespace bycatch::gcp::monitoring
