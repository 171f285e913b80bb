version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gochecknoinits, misspell, modernize, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close, (io.Closer).Close]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -QF1008]
    depguard:
      rules:
        planners-import-no-client:
          files:
            - "!$test"
            - "${base-path}/*.go"
            - "${base-path}/{initnode,nodeprops,cloudprovider,capiimport,rancherapi}/*.go"
            - "${base-path}/capiimport/{capa,capz}/*.go"
            - "${base-path}/{internal/input,internal/yamlfile,cloudprovider/internal/*,examples/tour}/*.go"
          deny:
            - {pkg: k8s.io/client-go, desc: planners are pure}
            - {pkg: sigs.k8s.io/controller-runtime, desc: planners are pure}
            - {pkg: github.com/Azure, desc: planners are pure}
            - {pkg: github.com/aws/aws-sdk-go-v2/config, desc: planners are pure}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/autoscaling$, desc: planners are pure}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/ec2$, desc: planners are pure}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/eks$, desc: planners are pure}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/iam$, desc: planners are pure}
            - {pkg: net/http, desc: planners are pure}
        # Inside cloudprovider, a package imports only those below it: catalog, source, model, release.
        cloudprovider-release-is-lowest:
          files: ["!$test", "${base-path}/cloudprovider/internal/{release,workload}/*.go"]
          deny:
            - {pkg: github.com/daytwo/daytwo/cloudprovider, desc: it is the lowest layer}
        cloudprovider-model-knows-no-distribution:
          files: ["!$test", "${base-path}/cloudprovider/internal/model/*.go"]
          deny:
            - {pkg: github.com/daytwo/daytwo/cloudprovider/internal/source, desc: the model knows no distribution}
            - {pkg: github.com/daytwo/daytwo/internal/yamlfile, desc: the model knows no file format}
            - {pkg: github.com/daytwo/daytwo/cloudprovider/internal/catalog, desc: the catalog is above the model}
            - {pkg: github.com/daytwo/daytwo/internal/finding, desc: only cloudprovider itself judges}
        cloudprovider-source-judges-nothing:
          files: ["!$test", "${base-path}/cloudprovider/internal/source/*.go"]
          deny:
            - {pkg: github.com/daytwo/daytwo/cloudprovider/internal/catalog, desc: the catalog is above the readers}
            - {pkg: github.com/daytwo/daytwo/internal/finding, desc: only cloudprovider itself judges}
        cloudprovider-catalog-knows-no-cluster:
          files: ["!$test", "${base-path}/cloudprovider/internal/catalog/*.go"]
          deny:
            - {pkg: github.com/daytwo/daytwo/cloudprovider/internal/source, desc: the catalog knows no cluster}
            - {pkg: github.com/daytwo/daytwo/cloudprovider/internal/model, desc: the catalog knows no cluster}
            - {pkg: github.com/daytwo/daytwo/internal/finding, desc: only cloudprovider itself judges}
        aws-stays-with-eks:
          files: ["$all", "!**/capiimport/{awscloud,capa}/**", "!**/examples/capiimport/**", "!**/internal/{testkit,acceptance}/**"]
          deny:
            - {pkg: github.com/aws, desc: only users of awscloud should link AWS code}
        azure-stays-with-aks:
          files: ["$all", "!**/capiimport/azurecloud/**", "!**/examples/capiimport/**", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/Azure, desc: only users of azurecloud should link Azure code}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/daytwo/daytwo]
