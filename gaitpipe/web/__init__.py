"""The local pages, and the server and guard that they share."""
