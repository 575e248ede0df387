// Answers one request as TensorFlow Serving does: LoadSavedModel, then Session::Run.
//
// Usage: predict VERSION_FOLDER SIGNATURE OUTPUT OUTPUT_FILE [INPUT INPUT_FILE]...
// Each file holds a TensorProto.

#include <iostream>

#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/platform/env.h"

namespace tf = tensorflow;

void Require(const absl::Status& status) {
  if (!status.ok()) {
    std::cerr << status.message() << std::endl;
    std::_Exit(1);
  }
}

int main(int argc, char** argv) {
  tf::SavedModelBundle bundle;
  Require(tf::LoadSavedModel(tf::SessionOptions(), tf::RunOptions(), argv[1], {"serve"}, &bundle));
  const tf::SignatureDef& signature = bundle.GetSignatures().at(argv[2]);

  tf::TensorProto proto;
  std::vector<std::pair<std::string, tf::Tensor>> inputs;
  for (int at = 5; at + 1 < argc; at += 2) {
    Require(tf::ReadBinaryProto(tf::Env::Default(), argv[at + 1], &proto));
    tf::Tensor tensor;
    if (!tensor.FromProto(proto)) return 2;
    inputs.emplace_back(signature.inputs().at(argv[at]).name(), tensor);
  }

  std::vector<tf::Tensor> outputs;
  Require(bundle.session->Run(inputs, {signature.outputs().at(argv[3]).name()}, {}, &outputs));
  outputs[0].AsProtoField(&proto);
  Require(tf::WriteBinaryProto(tf::Env::Default(), argv[4], proto));
}
