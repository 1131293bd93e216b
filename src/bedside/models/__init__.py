"""From rows to a model, the model as data, and inference about it."""
