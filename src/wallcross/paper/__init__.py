"""Everything specific to Moore and Stanton's paper: claims, cross-check and reference results."""
