"""From passages and memory to a cited answer, by a model or by quotation."""
