"""The stager: measures, features, the network and its file."""
