"""The model as data: what `model.json` holds, and the predictions that follow from it."""
