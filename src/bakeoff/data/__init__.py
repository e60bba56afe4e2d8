"""Files and hubs in; checked training, validation and test splits out."""
