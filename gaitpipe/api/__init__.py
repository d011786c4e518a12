"""The calls behind `enroll`, `identify`, `verify` and `demo`. Import them from `gaitpipe`."""
