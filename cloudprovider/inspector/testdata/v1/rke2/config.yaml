token: t # keep
cloud-provider-name: aws
