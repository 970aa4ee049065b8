"""training_jobs.py FILE FOLDER JOB...: one rank's training, which notes the rows of each step."""

import json
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from parquetry.torch import ParquetDataset

PATH, FOLDER = sys.argv[1], Path(sys.argv[2])
NOTES = {}


def dataset(**options):
    return ParquetDataset(PATH, batch_size=50, shuffle=True, pad={"tokens": 8}, **options)


def loss_of(model, batch, name):
    NOTES.setdefault(name, []).append(batch["id"].tolist())
    return model(batch["tokens"].values.float()).square().mean()


def note_refusal(name, attempt):
    try:
        attempt()
    except RuntimeError as error:
        NOTES[name] = str(error)


def save_notes():
    (FOLDER / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(NOTES))
    torch.distributed.barrier()


def ddp():
    batches = dataset()
    child = os.fork()
    torch.distributed.init_process_group("gloo", rank=int(child == 0), world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    for _ in range(2):
        for batch in DataLoader(batches, None, num_workers=1):
            loss_of(model, batch, "ddp").backward()
    save_notes()
    torch.distributed.destroy_process_group()
    if child:
        assert os.waitpid(child, 0)[1] == 0


def accelerate():
    from accelerate import Accelerator
    from accelerate.data_loader import prepare_data_loader

    accelerator = Accelerator(cpu=True)
    model, batches = accelerator.prepare(torch.nn.Linear(8, 1)), dataset()
    note_refusal("prepared", lambda: list(accelerator.prepare(DataLoader(dataset(), None))))
    note_refusal("prepared to shard", lambda: list(prepare_data_loader(DataLoader(dataset()))))
    for _ in range(2):
        for batch in batches:
            accelerator.backward(loss_of(model, batch, "accelerate"))


def trainer():
    import transformers
    from accelerate.data_loader import prepare_data_loader

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            loader = DataLoader(self.train_dataset, batch_size=None)
            return prepare_data_loader(loader, num_processes=1)

        def compute_loss(self, model, inputs, **options):
            NOTES.setdefault(self.args.run_name, []).append(inputs.pop("id").tolist())
            return super().compute_loss(model, inputs, **options)

    def inputs_of(batch):
        tokens, mask = batch["tokens"]
        labels = tokens.where(mask, -100)
        return {"id": batch["id"], "input_ids": tokens, "attention_mask": mask, "labels": labels}

    def train(kind, name, checkpoint=None):
        sizes = {"vocab_size": 8, "n_positions": 8, "n_embd": 8, "n_layer": 1, "n_head": 1}
        config = transformers.GPT2Config(bos_token_id=0, eos_token_id=0, **sizes)
        arguments = transformers.TrainingArguments(
            str(FOLDER / name),
            run_name=name,
            num_train_epochs=2,
            save_steps=20,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
        )
        model = transformers.GPT2LMHeadModel(config)
        kind(model, arguments, train_dataset=dataset(transform=inputs_of)).train(checkpoint)

    train(Trainer, "trainer")
    train(Trainer, "resumed trainer", str(FOLDER / "trainer" / "checkpoint-20"))
    note_refusal("default trainer", lambda: train(transformers.Trainer, "default"))
    save_notes()


def lightning():
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self, name):
            super().__init__()
            self.name, self.model = name, torch.nn.Linear(8, 1)

        def training_step(self, batch):
            return loss_of(self.model, batch, self.name)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-3)

    def fit(name, batches, checkpoint=None, callbacks=()):
        options = {"accelerator": "cpu", "devices": 2, "max_epochs": 2, "callbacks": [*callbacks]}
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(enable_checkpointing=bool(callbacks), **options, **quiet)
        trainer.fit(Module(name), batches, ckpt_path=checkpoint and FOLDER / checkpoint)

    saver = lightning.pytorch.callbacks.ModelCheckpoint
    savers = [
        saver(FOLDER, "{step}", save_top_k=-1, every_n_train_steps=20),
        saver(FOLDER, "{epoch}", save_top_k=-1),
    ]
    fit("lightning", dataset(), callbacks=savers)
    fit("resumed in an epoch", dataset(), "step=20.ckpt")
    fit("resumed after an epoch", dataset(), "epoch=0.ckpt")
    fit("with workers", DataLoader(dataset(), None, num_workers=2))
    save_notes()


if __name__ == "__main__":
    for job in sys.argv[3:]:
        globals()[job]()
