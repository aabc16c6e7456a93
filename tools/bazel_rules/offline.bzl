"""Local stand-ins for rule sets that Bazel 7 would download for its own tools.

The project uses only native rules. Java's stand-in is the folder no_java, as
Bazel lets only .bazelrc replace that one.
"""

_CC_RULES = ["cc_library", "cc_toolchain", "cc_toolchain_suite"]

def _stand_in(repository):
    repository.file("WORKSPACE")
    repository.file(repository.attr.package + "/BUILD")
    repository.file(repository.attr.package + "/defs.bzl", repository.attr.definitions)

_stand_in_repository = repository_rule(
    _stand_in,
    attrs = {"definitions": attr.string(), "package": attr.string()},
)

# buildifier: disable=unnamed-macro
def offline_repositories():
    _stand_in_repository(
        name = "rules_cc",
        package = "cc",
        definitions = "".join([
            "def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(rule)
            for rule in _CC_RULES
        ]),
    )
    _stand_in_repository(
        name = "rules_python",
        package = "python",
        definitions = "def py_runtime_pair(name, **kwargs):\n    native.filegroup(name = name)\n",
    )
