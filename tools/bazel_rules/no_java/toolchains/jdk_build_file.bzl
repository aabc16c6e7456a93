"""Does nothing: the project has no Java."""

JDK_BUILD_TEMPLATE = ""
