"""From a GEI to a name: features, the DLDA projection, models, matching and the gallery."""
