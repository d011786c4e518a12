"""Video files, image folders, cameras and streams, read as frames."""
