#!/bin/sh
# Wraps rustc. Its older symbol names would show every SIMD kernel in a profile as one function.
exec "$@" -C symbol-mangling-version=v0
