#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/formats/loopspec/field.h"
#include "policy/formats/loopspec/spec.h"

namespace bulkhead::policy::loopspec {

// Reports a loop's or a step's id that is not one.
std::string read_id(const Field& field);

// Reads the parts of a file that hold expressions, and checks every name in them against the declarations.
class StepReader {
 public:
  StepReader(const Spec& declared, const Field& gates);

  std::vector<Step> body(const Field& list);
  // `on_exit` or a hook, which is a step with no id, guard or result. Its key serves as its id.
  Step action(const Field& field, const base::Strings& kinds, std::string_view incomplete_code);
  // Once the body has been read: the gates that follow no step.
  std::vector<Gate> final_gates();
  // Nothing for an empty place, and for text that does not parse.
  std::optional<Expression> expression(const Field& field) const;

 private:
  Step step(const Field& field);
  base::Strings effect(const Field& field, Step& step);
  void reduce(const Field& field, Step& step);
  void shell(const Field& field, Step& step) const;
  RequestTemplate request(const Field& field) const;
  void bindings(const Field& field, Step& step) const;
  Gate gate(const Field& field) const;
  std::vector<Gate> gates_after(const std::string& id);

  Template text(const Field& field) const;
  Data mutation(const Field& field) const;
  Data data(const Field& field, bool in_request) const;
  void check_constant(const Field& field, const Data& written) const;
  void check_references(const Field& field, const std::vector<Reference>& references) const;
  void check_target(const Field& field, const std::string& name, const base::Strings& types) const;

  const Spec& declared_;
  std::map<std::string, std::vector<Field>> unplaced_gates_;  // by the step that they follow
  std::set<std::string> ids_;
  base::Strings aliases_;
};

}  // namespace bulkhead::policy::loopspec
