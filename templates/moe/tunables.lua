return require "experts.tunables"
