cloud-provider-name: azure
cloud-provider-config: "password = first"
