"""One module for each command. Import the calls from `gaitpipe`."""
