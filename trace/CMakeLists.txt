add_layer(trace PkgConfig::zstd)
