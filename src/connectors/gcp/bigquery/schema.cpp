#include "connectors/gcp/bigquery/schema.hpp"

#include "core/text.hpp"

#include <google/cloud/bigquery/storage/v1/annotations.pb.h>

#include <algorithm>

namespace bycatch::gcp::bigquery {
namespace {

using Wire = google::protobuf::FieldDescriptorProto;

std::int64_t places_of(const Field& field) {
  if (field.type() == Field::NUMERIC || field.type() == Field::BIGNUMERIC)
    return field.precision() > 0 ? field.scale() : (field.type() == Field::NUMERIC ? 9 : 38);
  return std::max<std::int64_t>(6, field.timestamp_precision().value());
}

void add_part(const Field& field, Column& parent) {
  Column column{field.name(),
                parent.path.empty() ? field.name() : parent.path + "." + field.name(),
                field.type(),
                field.mode(),
                !field.default_value_expression().empty(),
                places_of(field)};
  if (field.type() == Field::RANGE) {
    Field bound;
    bound.set_type(field.range_element_type().type());
    for (const char* name : {"start", "end"}) {
      bound.set_name(name);
      add_part(bound, column);
    }
  } else {
    for (const Field& part : field.fields()) add_part(part, column);
  }
  parent.part_named[to_lower(field.name())] = parent.parts.size();
  parent.parts.push_back(std::move(column));
}

Wire::Type wire_type_of(const Column& column) {
  switch (column.type) {
    case Field::INT64: return Wire::TYPE_INT64;
    case Field::TIMESTAMP: return column.is_fine_timestamp() ? Wire::TYPE_STRING : Wire::TYPE_INT64;
    case Field::DATE: return Wire::TYPE_INT32;
    case Field::DOUBLE: return Wire::TYPE_DOUBLE;
    case Field::BOOL: return Wire::TYPE_BOOL;
    case Field::BYTES: return Wire::TYPE_BYTES;
    case Field::STRUCT:
    case Field::RANGE: return Wire::TYPE_MESSAGE;
    default: return Wire::TYPE_STRING;
  }
}

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

void describe(const Column& parent, google::protobuf::DescriptorProto& message) {
  for (const Column& column : parent.parts) {
    Wire& field = *message.add_field();
    const std::string number = std::to_string(message.field_size());
    field.set_number(message.field_size());
    field.set_name(is_identifier(column.name) ? column.name : "bycatch_column_" + number);
    if (!is_identifier(column.name)) field.mutable_options()->SetExtension(proto::column_name, column.name);
    field.set_label(column.mode == Field::REPEATED ? Wire::LABEL_REPEATED : Wire::LABEL_OPTIONAL);
    field.set_type(wire_type_of(column));
    if (field.type() != Wire::TYPE_MESSAGE) continue;
    google::protobuf::DescriptorProto& nested = *message.add_nested_type();
    nested.set_name("BycatchPart" + number);
    field.set_type_name(nested.name());
    describe(column, nested);
  }
}

}  // namespace

Column columns_of(const proto::TableSchema& schema) {
  Column table;
  for (const Field& field : schema.fields()) add_part(field, table);
  return table;
}

google::protobuf::DescriptorProto descriptor_of(const Column& table) {
  google::protobuf::DescriptorProto message;
  message.set_name("BycatchRow");
  describe(table, message);
  return message;
}

}  // namespace bycatch::gcp::bigquery
