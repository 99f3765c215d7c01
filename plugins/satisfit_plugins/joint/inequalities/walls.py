"""The name by which the densifier knows the chains."""

from satisfit_plugins.joint.inequalities.chains import draw_inside as draw_between

__all__ = ["draw_between"]
