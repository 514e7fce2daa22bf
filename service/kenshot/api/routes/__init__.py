"""The routes, a module for each resource. The thinking happens in `kenshot.episodes`."""
