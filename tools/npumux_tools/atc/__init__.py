"""`atc`: converts an ONNX model into an `.om`, from the vendor's command line."""
