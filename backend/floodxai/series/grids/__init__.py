"""Weather grids through time, for every workflow.

``files`` and ``datasets`` give a ``GridSource`` for each quantity. A workflow reads the places that
it needs from each, and ``periods.join`` then settles what time each value covers, since a running
total or a time step may only show across files.
"""
