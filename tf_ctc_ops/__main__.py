import sys

from tf_ctc_ops._command.main import main

if __name__ == "__main__":
    sys.exit(main())
