"""The islands, their coordinator and the books of a run: plain classes that know no runtime."""
