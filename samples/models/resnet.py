"""ResNet-18, forward and backward, fed by a DataLoader under tqdm. The clock is read with no sync
after the backward pass."""
# expect: reject unsynced-clock

import statistics
import time

import torch
import torchvision
from sample_report import print_checksum, print_time
from tqdm import tqdm


def main() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False  # keeps the GPU, not the host, the bottleneck
    dataset = torchvision.datasets.FakeData(size=96, transform=torchvision.transforms.ToTensor())
    loader = torch.utils.data.DataLoader(dataset, batch_size=16, num_workers=2, pin_memory=True)
    model = torchvision.models.resnet18(num_classes=10).cuda()

    times = []
    for images, labels in tqdm(loader):
        images = images.cuda(non_blocking=True)
        labels = labels.cuda(non_blocking=True)
        model.zero_grad()
        torch.cuda.synchronize()
        begin = time.perf_counter()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        times.append(time.perf_counter() - begin)

    print_time(statistics.median(times[1:]) * 1e6)
    print_checksum(loss.detach(), model.fc.weight.grad)


if __name__ == "__main__":
    main()
