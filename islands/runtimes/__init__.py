"""Where the islands and the coordinator live: in this process, or in Ray actors."""
