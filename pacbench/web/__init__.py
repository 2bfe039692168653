"""What people look at: the viewer, the play page, GIFs and the site."""
