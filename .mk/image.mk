# make image              build/cgrec-image.tar, an OCI image with both programs
# make image ARCH=arm64   the same for arm64, cross-built

IMAGE = $(BUILD)/cgrec-image.tar

.PHONY: image

ifeq ($(ARCH),arm64)
image: arm64-programs
	@record/deploy/image.sh $(BUILD)/arm64/static arm64 aarch64-linux-gnu-strip $(IMAGE)
else
image: static-programs
	@record/deploy/image.sh $(STATIC) $(if $(filter aarch64,$(shell uname -m)),arm64,amd64) strip $(IMAGE)
endif
