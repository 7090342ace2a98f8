name: hatpin
description: Install the tools in pins.toml through the Actions cache, and put them on PATH

inputs:
  tools:
    description: Names, separated by commas or white space. By default all that are not optional
    default: ""
  manifest:
    description: The manifest. By default the nearest pins.toml, else the built-in catalog
    default: ""
  hatpin-url:
    description: Where to get hatpin; {target} stands for the runner. Leave it out if hatpin is on PATH
    default: ""
  hatpin-sha256:
    description: The digest of that file, or several with commas
    default: ""

outputs:
  bin-dir:
    description: Where the commands are
    value: ${{ steps.install.outputs.bin-dir }}
  cache-key:
    description: What `hatpin cache key` printed
    value: ${{ steps.key.outputs.key }}
  cache-hit:
    description: Whether the downloads came from the Actions cache
    value: ${{ steps.cache.outputs.cache-hit }}

# Inputs reach the scripts only as variables, so that none can become code.
runs:
  using: composite
  steps:
    - name: Get hatpin
      shell: bash
      env:
        URL: ${{ inputs.hatpin-url }}
        SHA256: ${{ inputs.hatpin-sha256 }}
      run: |
        if [ -n "$URL$SHA256" ]; then
          sh "$GITHUB_ACTION_PATH/scripts/install-hatpin.sh" "$URL" "$SHA256" "$RUNNER_TEMP/hatpin/self"
          echo "$RUNNER_TEMP/hatpin/self" >>"$GITHUB_PATH"
        elif ! command -v hatpin >/dev/null; then
          echo "::error::hatpin is not on PATH: set the inputs hatpin-url and hatpin-sha256"
          exit 2
        fi

    - name: Compute the cache key
      id: key
      shell: bash
      env:
        NAMES: ${{ inputs.tools }}
        MANIFEST: ${{ inputs.manifest }}
      run: |
        IFS=$', \t\r\n' read -r -d '' -a tools <<<"$NAMES" || true
        key=$(HATPIN_JSON=0 hatpin cache key ${MANIFEST:+"--manifest=$MANIFEST"} -- "${tools[@]}")
        echo "key=$key" >>"$GITHUB_OUTPUT"

    - name: Restore the downloads
      id: cache
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/hatpin/cache
        key: ${{ steps.key.outputs.key }}

    - name: Install
      id: install
      shell: bash
      env:
        NAMES: ${{ inputs.tools }}
        MANIFEST: ${{ inputs.manifest }}
        HATPIN_BIN_DIR: ${{ runner.temp }}/hatpin/bin
        HATPIN_CACHE_DIR: ${{ runner.temp }}/hatpin/cache
      run: |
        IFS=$', \t\r\n' read -r -d '' -a tools <<<"$NAMES" || true
        # On Windows, the drive's colon would split the shell's PATH.
        if [ "$RUNNER_OS" = Windows ]; then bin=$(cygpath -u "$HATPIN_BIN_DIR"); else bin=$HATPIN_BIN_DIR; fi
        PATH=$bin:$PATH hatpin install ${MANIFEST:+"--manifest=$MANIFEST"} -- "${tools[@]}"
        echo "$HATPIN_BIN_DIR" >>"$GITHUB_PATH"
        echo "bin-dir=$HATPIN_BIN_DIR" >>"$GITHUB_OUTPUT"
