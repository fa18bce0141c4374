"""Chat models, embedders, local encoders and token counting."""
