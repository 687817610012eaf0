#include "runner/demo/scripted_model.h"

#include <stdexcept>

#include "base/helper_program.h"
#include "base/json.h"

namespace bulkhead::runner {

ScriptedModel::ScriptedModel(const ModelScript& script) {
  base::Pipe input = base::make_pipe();
  base::Pipe output = base::make_pipe();
  server_ = base::Child({.argv = {base::helper_program("bulkhead-scripted-model")},
                         .in = input.read.get(),
                         .out = output.write.get(),
                         .err = STDERR_FILENO});
  input.read.reset();
  output.write.reset();
  lifeline_ = std::move(input.write);
  base::write_all(lifeline_.get(), base::to_text({{"key", script.key},
                                                  {"replies", script.replies},
                                                  {"delay_ms", script.delay.count()},
                                                  {"pages", script.pages},
                                                  {"request_log", script.request_log.string()}}) +
                                       "\n");
  port_ =
      base::parse_number<int>(base::read_all(output.read.get(), 16, "the scripted model's port")).value_or(0);
  if (port_ == 0) throw std::runtime_error("the scripted model could not listen on 127.0.0.1");
}

}  // namespace bulkhead::runner
