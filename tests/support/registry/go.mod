module registry

go 1.26.0

require github.com/twmb/franz-go/pkg/sr v1.9.0
